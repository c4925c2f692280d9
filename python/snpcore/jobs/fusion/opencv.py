"""OpenCV, which only images need. Importing this module without it says what to install."""

from snpcore.base.errors import InputError

try:
    import cv2
except ImportError as cause:
    raise InputError(
        f'images need OpenCV ({cause}): install snpcore with its "images" extra, or run '
        "`pip install opencv-python-headless`"
    ) from None

__all__ = ["cv2"]
