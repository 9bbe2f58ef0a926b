"""``lusi study``: run, resume, pool or analyse a simulation study."""

import argparse
from pathlib import Path

from lusi import study
from lusi.cli.arguments import given_options
from lusi.cli.console import Result, format_table, note, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shipped = ", ".join(study.configurations())
    add("config", nargs="?", metavar="CONFIG", help=f"a TOML file, or one of: {shipped}")
    add("-o", "--output", required=True, metavar="FOLDER", help="new, or this study's to resume it")
    add("--no-report", action="store_true", help="leave out the figures and the page")
    add("--repetitions", type=int, metavar="N", help="samples of each size (default: 200)")
    add("--seed", type=int, metavar="N", help="(default: 0)")
    add("--table", metavar="FILE", help="draw the samples from this table")
    add("--target", metavar="COLUMN", help="its labels: a name, or a position from 1")
    add("--threads", type=int, default=0, metavar="N", help="(default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--combine", nargs="+", metavar="FOLDER", help="pool these runs of one study")
    instead("--analyse", action="store_true", help="write the folder's tables and report again")


def run(args: argparse.Namespace) -> Result:
    settings = given_options(args, "repetitions", "seed")
    if population := given_options(args, "table", "target"):
        settings["population"] = population
    if args.analyse:
        if settings or args.config:
            raise ValueError("--analyse uses the folder's own settings, and takes no others")
        results = study.load(args.output)
        results.write(args.output, report=not args.no_report)
    else:
        with progress_bar() as progress:
            settings |= {"report": not args.no_report, "progress": progress}
            settings |= {"threads": args.threads, "scheduler": args.scheduler}
            if args.combine:
                results = study.combine(args.combine, args.output, args.config, **settings)
            else:
                results = study.run(args.config, args.output, **settings)
    for message in results.notes:
        note(message)

    summary = {"folder": args.output, "fits": results.fits, "refits": results.refits}
    summary |= {key: results.facts[key] for key in ("prevalence", "scales")}
    where = Path(args.output, "marginals.csv" if args.no_report else "report.html")
    text = f"{_means(results)}\n\n{results.fits:,} fits and {results.refits:,} refits. See {where}"
    return Result(summary | {"marginals": results.marginals}, text)


def _means(results: study.Results) -> str:
    metric, sizes = results.metrics[0], results.settings["sizes"]
    cells: dict[tuple[str, int], list[str]] = {}
    for row in results.marginals:
        if row["metric"] == metric:
            key = row["model_class"], row["sample_size"]
            cells.setdefault(key, []).append(f"{row['mean']:.3f}")
    rows = [
        [name, *(" / ".join(cells[name, size]) for size in sizes)]
        for name in results.settings["classes"]
    ]
    table = format_table(["class", *(f"n = {size}" for size in sizes)], rows)
    return f"Mean scaled {metric}, {' / '.join(results.perspectives)}\n{table}"
