"""Picks and rejects in XMP, as Lightroom and digiKam write them."""

import re

from beautydesk.photos.xmp import RDF, Xmp
from beautydesk.sorting.decisions import Flag

BEAUTYDESK_NAMESPACE = "urn:beautydesk:xmp:1/"
_LIGHTROOM_NAMESPACE = "http://ns.adobe.com/xmp/1.0/DynamicMedia/"
_DIGIKAM_NAMESPACE = "http://www.digikam.org/ns/1.0/"
_NAMESPACES = {
    "xmpDM": _LIGHTROOM_NAMESPACE,
    "digiKam": _DIGIKAM_NAMESPACE,
    "beautydesk": BEAUTYDESK_NAMESPACE,
}
_FLAG_PROPERTIES = (
    f"{_LIGHTROOM_NAMESPACE}pick",
    f"{_LIGHTROOM_NAMESPACE}good",
    f"{_DIGIKAM_NAMESPACE}PickLabel",
)
_OWN_FLAG = f"{BEAUTYDESK_NAMESPACE}Flag"
"""BeautyDesk duplicates its flag in this property, to detect changes by other programs."""
_FLAG_VALUES = {Flag.PICK: ("1", "True", "3"), Flag.REJECT: ("-1", "False", "1")}
_EMPTY_DESCRIPTION = re.compile(
    f' <rdf:Description xmlns:rdf="{RDF}" xmlns:xmpDM="{_LIGHTROOM_NAMESPACE}"'
    f' xmlns:digiKam="{_DIGIKAM_NAMESPACE}"'
    f' xmlns:beautydesk="{BEAUTYDESK_NAMESPACE}" rdf:about="[^"]*" */>\r?\n'.encode()
)


def has_app_flag(xmp: Xmp) -> bool:
    """Return whether `xmp` has a flag that BeautyDesk wrote and no other program changed."""
    return bool(xmp.get_texts(_OWN_FLAG)) and not has_user_flag(xmp)


def has_user_flag(xmp: Xmp) -> bool:
    """Return whether the flag in `xmp` was set, changed or removed in another program."""
    stored = _read_flag_texts(xmp)
    for flag, values in _FLAG_VALUES.items():
        if xmp.get_texts(_OWN_FLAG) == [flag]:
            return stored != [[value] for value in values]
    return any(text != "0" for texts in stored for text in texts)


def is_rejected_by_user(xmp: Xmp) -> bool:
    """Return whether any flag property of `xmp` holds a reject that BeautyDesk did not write."""
    pairs = zip(_FLAG_VALUES[Flag.REJECT], _read_flag_texts(xmp), strict=True)
    is_rejected = any(value in texts for value, texts in pairs)
    return is_rejected and xmp.get_texts(_OWN_FLAG) != [Flag.REJECT]


def _read_flag_texts(xmp: Xmp) -> list[list[str]]:
    """Return the values of each of `_FLAG_PROPERTIES`, with Booleans in their canonical case."""
    return [[text.capitalize() for text in xmp.get_texts(name)] for name in _FLAG_PROPERTIES]


def apply_flag(xmp: Xmp, flag: Flag | None, is_embedded: bool = False) -> Xmp:
    """Return `xmp` with `flag` set, or removed for None. A user's flag is preserved."""
    if has_user_flag(xmp) or xmp.get_texts(_OWN_FLAG) == ([flag] if flag else []):
        return xmp
    unflagged = Xmp(
        _EMPTY_DESCRIPTION.sub(b"", xmp.remove_properties({*_FLAG_PROPERTIES, _OWN_FLAG}).document)
    )
    if flag is None:
        return unflagged
    pick, good, label = _FLAG_VALUES[flag]
    attributes = (
        f' xmpDM:pick="{pick}" xmpDM:good="{good}" digiKam:PickLabel="{label}"'
        f' beautydesk:Flag="{flag}"'
    )
    add_properties = unflagged.add_attributes if is_embedded else unflagged.add_description
    return add_properties(_NAMESPACES, attributes)
