"""Order the analysis of new photos to minimise the time until the first faces appear."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing

from beautydesk.analysis.analyse import AnalysedFile, DeferredPhoto, PhotoAnalyser
from beautydesk.photos.find import PhotoFile, SkippedFile
from beautydesk.util.parallel import map_unordered

_SAMPLE_SIZE = 32
_COARSE_PASSES_PER_SEARCH = 4
_MIN_FACELESS_STREAK = 8


def analyse_large_faces_first(
    analyser: PhotoAnalyser, files: list[PhotoFile]
) -> Generator[AnalysedFile | SkippedFile]:
    """Yield each file's result, deferring the search for small faces to a second pass."""
    deferred: deque[DeferredPhoto] = deque()
    has_found_face, faceless_streak = False, 0

    def iterate_first_pass() -> Iterator[PhotoFile | DeferredPhoto]:
        for count, file in enumerate(_order_sample_first(files), start=1):
            yield file
            # A directory with only small faces must not appear empty until the second pass.
            if deferred and not has_found_face and count % _COARSE_PASSES_PER_SEARCH == 0:
                yield deferred.popleft()

    for jobs in (iterate_first_pass(), deferred):
        with closing(map_unordered(analyser.analyse_file, jobs)) as results:
            for result in results:
                has_faces = isinstance(result, AnalysedFile) and bool(result.photo.faces)
                has_found_face = has_found_face or has_faces
                faceless_streak = 0 if has_faces else faceless_streak + 1
                analyser.expects_no_faces = faceless_streak >= _MIN_FACELESS_STREAK
                if isinstance(result, DeferredPhoto):
                    deferred.append(result)
                else:
                    yield result


def _order_sample_first(files: list[PhotoFile]) -> list[PhotoFile]:
    """Return an evenly spaced sample of `files`, then the rest in order.

    A library may begin with a thousand landscapes. The rest stay in order for sequential disk
    access.
    """
    step = max(1, len(files) // _SAMPLE_SIZE)
    return files[::step] + [file for index, file in enumerate(files) if index % step]
