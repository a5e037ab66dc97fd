"""`QPainter` helpers for rounded rectangles and images."""

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPen, QPixmap, QPixmapCache, QTransform


def fit_rect(size: QSizeF, bounds: QRectF) -> QRectF:
    """Return the largest rectangle with the aspect ratio of `size` that is centred in `bounds`."""
    rect = QRectF(bounds.topLeft(), size.scaled(bounds.size(), Qt.AspectRatioMode.KeepAspectRatio))
    rect.moveCenter(bounds.center())
    return rect


def fill_rounded_rect(
    painter: QPainter, rect: QRectF, fill: QColor | QBrush, radius: float
) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(rect, radius, radius)


def stroke_rounded_rect(painter: QPainter, rect: QRectF, pen: QPen, radius: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(rect, radius, radius)


def draw_rounded_image(
    painter: QPainter, image: QPixmap | QImage, bounds: QRectF, radius: float
) -> QRectF:
    """Draw `image` fitted to `bounds` with rounded corners, and return the rectangle it covers."""
    rect = fit_rect(QSizeF(image.size()), bounds)
    device_width = rect.width() * painter.device().devicePixelRatioF()
    if image.width() > 1.6 * device_width >= 1.6:  # The painter's own scaling would alias.
        image = image.scaledToWidth(round(device_width), Qt.TransformationMode.SmoothTransformation)
    brush, scale = QBrush(image), rect.width() / image.width()
    brush.setTransform(QTransform(scale, 0, 0, scale, rect.left(), rect.top()))
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    fill_rounded_rect(painter, rect.adjusted(0.5, 0.5, -0.5, -0.5), brush, radius)
    return rect


def draw_thumbnail(painter: QPainter, pixmap: QPixmap, bounds: QRectF, radius: float) -> None:
    """Draw `pixmap` as `draw_rounded_image` does, caching the result for repeated drawing."""
    pixel_ratio = painter.device().devicePixelRatioF()
    size = (bounds.size() * pixel_ratio).toSize()
    cache_key = f"thumbnail/{pixmap.cacheKey()}/{size.width()}/{radius}"
    if not QPixmapCache.find(cache_key, rendered := QPixmap()):
        rendered = QPixmap(size)
        rendered.setDevicePixelRatio(pixel_ratio)
        rendered.fill(Qt.GlobalColor.transparent)
        with QPainter(rendered) as cache_painter:
            draw_rounded_image(cache_painter, pixmap, QRectF(QPointF(), bounds.size()), radius)
        QPixmapCache.insert(cache_key, rendered)
    painter.drawPixmap(bounds.topLeft(), rendered)
