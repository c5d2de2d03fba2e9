"""Measures where Strassen, low-rank and sparse products overtake the classical one, and plots it.

Each ratio is against `strict` in the same run of `gemmsmith bench`. The algorithms run on portable
kernels. A second run, with matrix units if there are any, gives the best plan at their tolerance.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]
AXES = {
    "strassen": "side of the cube",
    "low-rank": "rank of A",
    "sparse": "percent of A that is not zero",
}


class Case(NamedTuple):
    algorithm: str
    x: float
    flags: str
    tolerance: str


def cases(is_cpu: bool) -> list[Case]:
    sides = [1024, 1536, 2048, 3072, 4096] if is_cpu else [2048, 4096, 6144, 8192, 12288, 16384]
    side = 4096 if is_cpu else 8192
    cube, wide = f"{side}x{side}x{side}", f"1024x{side}x{side}"
    return [
        *(Case("strassen", n, f"{n}x{n}x{n}", "1e-4") for n in sides),
        *(
            Case("low-rank", rank, f"{cube} --rank {rank} --noise 1e-5", "1e-3")
            for rank in (8, 32, 128, 256, 512, 768, 1024, 2048, 4096)
        ),
        *(
            Case("sparse", percent, f"{wide} --density {percent / 100}", "1e-4")
            for percent in (0.1, 0.3, 1, 3, 6, 10, 15, 25)
        ),
    ]


def run(program: Path, flags: str, disabled: str = "") -> list[Row]:
    done = subprocess.run(
        [program, *flags.split(), "--json"],
        env=os.environ | {"GEMMSMITH_DISABLE": disabled},
        stdout=subprocess.PIPE,
        check=True,
    )
    rows: list[Row] = json.loads(done.stdout)
    return rows


def bench(program: Path, flags: str, disabled: str = "") -> list[Row]:
    """Gives each row its `gain` over the classical `strict` one."""
    rows = run(program, f"bench --peers none --sample-time 20ms {flags}", disabled)
    strict = next(
        row for row in rows if (row["accuracy"], row["algorithm"]) == ("strict", "classical")
    )
    return [row | {"gain": strict["seconds"] / row["seconds"]} for row in rows]


def measure(program: Path, samples: int, output: Path) -> None:
    device = next(each for each in run(program, "devices") if each["is_default"])
    points = []
    for case in cases(device["type"] == "cpu"):
        flags = f"{case.flags} --samples {samples} --algorithm {case.algorithm} --accuracy strict"
        checked = f"{flags},{case.tolerance}"
        rows = bench(program, checked if case.algorithm == "low-rank" else flags, "mma,wgmma")
        shown = {"portable": next(row for row in rows if case.algorithm in row["library"])}
        if "mma" in device["features"]:
            rivals = [row for row in bench(program, checked) if row["accuracy"] != "strict"]
            shown["best"] = max(rivals, key=lambda row: float(row["gain"]))
        points.append({"algorithm": case.algorithm, "x": case.x, **shown})
        for name, row in shown.items():
            print(
                f"{case.flags} {name}: {row['gain']:.3f}x, {row['gflops']:.0f} effective GFLOPS,"
                f" cv {row['cv']:.1%}, error {row['error']:.1e}, {row['plan']}",
                flush=True,
            )
    name = "CPU" if device["type"] == "cpu" else " ".join(device["name"].split()[:2])
    output.write_text(json.dumps({"device": name, "points": points}))


def plot(files: list[Path], output: Path) -> None:
    # Measuring needs only the standard library.
    from matplotlib import pyplot, ticker

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gemmsmith", "font.size": 9})
    figure, charts = pyplot.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
    runs = [json.loads(file.read_text()) for file in files]
    for chart, (algorithm, label) in zip(charts, AXES.items(), strict=True):
        for number, each in enumerate(runs):
            points = [point for point in each["points"] if point["algorithm"] == algorithm]
            for kind, style, name in [
                ("portable", "o-", "portable kernels"),
                ("best", "s:", "best plan of any kind at the tolerance"),
            ]:
                if kind in points[0]:
                    x, y = zip(
                        *((point["x"], point[kind]["gain"]) for point in points), strict=True
                    )
                    legend = f"{each['device']}, {name}"
                    chart.loglog(x, y, style, color=f"C{number}", markersize=3, label=legend)
        chart.axhline(1, color="black", linewidth=0.8)
        chart.set(title=algorithm, xlabel=label)
        chart.grid(alpha=0.3)
        ticks = (1, 1.2, 1.5, 2, 3, 5, 8) if algorithm == "strassen" else (1, 2, 5)
        chart.yaxis.set_major_locator(ticker.LogLocator(subs=ticks))
        chart.xaxis.set_major_locator(ticker.LogLocator(10 if algorithm == "sparse" else 2))
        for axis in (chart.xaxis, chart.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_locator(ticker.NullLocator())
    charts[0].set_ylabel("effective speed over classical strict")
    figure.legend(*charts[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(output, metadata={"Date": None} if output.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    measuring = commands.add_parser("measure", help="write one device's figures as JSON")
    measuring.add_argument("gemmsmith", type=Path)
    measuring.add_argument("--samples", type=int, default=5)
    plotting = commands.add_parser("plot", help="draw such files")
    plotting.add_argument("files", type=Path, nargs="+")
    for command in (measuring, plotting):
        command.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    if options.command == "measure":
        measure(options.gemmsmith, options.samples, options.output)
    else:
        plot(options.files, options.output)


if __name__ == "__main__":
    main()
