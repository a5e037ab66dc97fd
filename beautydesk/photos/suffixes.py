"""Classify files by suffix."""

RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef"
    " .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f".split()
)
CAMERA_SUFFIXES = frozenset(".jpg .jpeg .jpe .heic .heif .hif".split())
"""Formats that a camera or phone saves alongside a RAW file or a clip."""
PHOTO_SUFFIXES = (
    RAW_SUFFIXES
    | CAMERA_SUFFIXES
    | frozenset(".jfif .mpo .png .webp .tif .tiff .bmp .gif .avif .jxl".split())
)
CLIP_SUFFIXES = frozenset(".mov .mp4 .m4v .3gp .mkv .webm .avi .mts .m2ts".split())
UNSUPPORTED_SUFFIXES = frozenset(
    ".afphoto .apng .avifs .bpg .dds .dib .dpx .emf .eps .exr .flif .fpx .gpr .hdp .hdr .heics"
    " .icns .ico .insp .j2c .j2k .jp2 .jpf .jph .jpm .jps .jpx .jxr .kra .lfp .ora .pam .pbm .pcd"
    " .pct .pcx .pfm .pgf .pgm .pict .pnm .ppm .psb .psd .psp .pspimage .pxd .qoi .ras .rwz .sgi"
    " .svg .tga .wbmp .wdp .wmf .xbm .xcf .xpm".split()
)
"""Image formats that have no decoder and are therefore reported as skipped."""


def get_suffix(path: str) -> str:
    """Return the lowercase suffix of `path`, faster than `splitext`.

    For a name without a suffix, the result is in none of this module's sets.
    """
    return path[path.rfind(".") :].lower()


def is_raw(path: str) -> bool:
    return get_suffix(path) in RAW_SUFFIXES
