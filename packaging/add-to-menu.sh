#!/bin/sh
# Adds the BeautyDesk in this directory to your applications menu.
exec "$(dirname "$0")/beautydesk" add-to-menu
