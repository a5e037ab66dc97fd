"""Build ranking results without running a ranking."""

from beautydesk.exchange.results import RankedFace
from beautydesk.faces.face import Face


def make_result(path, score=8.2, digest=""):
    face = Face("", digest, 1, b"", str(path))
    return RankedFace(face, score, sort_score=score)
