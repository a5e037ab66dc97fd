"""Time `stills` against ranking every frame of real clips, and on an hour of 4K."""

from fractions import Fraction
from pathlib import Path

import av
import click

from beautydesk.models import files
from benchmarks import workloads
from benchmarks.common import WORK_DIRECTORY, data_argument, open_workspace, print_result

_FRAME_RATE, _DURATION_SECONDS = 30, 3600


def measure_command(*arguments: object) -> tuple[float, float]:
    home = workloads.reset_directory(WORK_DIRECTORY / "new")
    environment = {"BEAUTYDESK_HOME": home, "BEAUTYDESK_MODELS": files.get_model_directory()}
    return workloads.measure_process(*workloads.BEAUTYDESK_COMMAND, *arguments, **environment)


def extract_all_frames(clip: Path) -> Path:
    directory = workloads.reset_directory(WORK_DIRECTORY / "all-frames")
    with av.open(clip) as container:
        for index, frame in enumerate(container.decode(video=0)):
            frame.to_image().save(directory / f"{index:05}.jpg", quality=95)
    return directory


def generate_4k_hour(source: Path) -> Path:
    """Return a one-hour clip that loops the first second of `source` as 10-bit 4K HEVC."""
    second, hour = WORK_DIRECTORY / "second.mov", WORK_DIRECTORY / "hour.mov"
    if hour.exists():
        return hour
    with av.open(source) as original, av.open(second, "w") as container:
        options = {"preset": "ultrafast", "crf": "34", "x265-params": "log-level=none:bframes=0"}
        size = {"width": 2160, "height": 3840, "pix_fmt": "yuv420p10le"}
        stream = container.add_stream("libx265", _FRAME_RATE, options, **size)
        for index, frame in zip(range(_FRAME_RATE), original.decode(video=0), strict=False):
            frame.pts, frame.time_base = index, Fraction(1, _FRAME_RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    with av.open(second) as original, av.open(hour, "w") as container:
        stream = container.add_stream_from_template(original.streams.video[0])
        packets = [bytes(packet) for packet in original.demux(video=0) if packet.size]
        for index in range(_FRAME_RATE * _DURATION_SECONDS):
            packet = av.Packet(packets[index % _FRAME_RATE])
            packet.stream, packet.time_base = stream, Fraction(1, _FRAME_RATE)
            packet.pts = packet.dts = index
            packet.is_keyframe = index % _FRAME_RATE == 0
            container.mux(packet)
    return hour


@click.command()
@data_argument
def main(data: Path) -> None:
    open_workspace().models.load_encoder()
    for name in ("smile-with-glasses.mp4", "talking.mp4"):
        clip = data / "clips" / name
        elapsed, _ = measure_command(
            "stills", clip, "--to", workloads.reset_directory(WORK_DIRECTORY / "stills")
        )
        all_frames_elapsed, _ = measure_command("rank", extract_all_frames(clip))
        print_result(
            f"{name}: stills; ranking every frame", f"{elapsed:.1f} s; {all_frames_elapsed:.1f} s"
        )
    elapsed, memory = measure_command(
        "stills", generate_4k_hour(data / "clips/talking.mp4"), "--to", WORK_DIRECTORY / "stills"
    )
    print_result("An hour of 4K", f"{elapsed:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    main()
