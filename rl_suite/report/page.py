"""Puts a report together."""

import base64
from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2

from rl_suite.errors import Refusal, suggest
from rl_suite.report import figures, tables
from rl_suite.report.baselines import baselines_for
from rl_suite.report.comparison import MAX_PAIRED, compare
from rl_suite.report.grouping import OWN, Group, group_runs, repeated_seeds
from rl_suite.report.layout import Layout, arrange
from rl_suite.report.populations import Family
from rl_suite.report.records import FINAL_SHARE, SCORE_METRICS, Record
from rl_suite.tracking.phrases import counted


def build_report(
    records: Sequence[Record],
    metric: str,
    group_by: Sequence[str],
    families: Sequence[Family],
    baselines: bool,
    layout: Layout,
    add_rule: Callable[[Sequence[Group]], tuple[list[Group], list[str]]] | None = None,
) -> tuple[bytes, dict[str, bytes]]:
    """The page, and its other files by what their names end in."""
    is_score = metric in SCORE_METRICS
    if not is_score and not any(len(record.curve) for record in records):
        known = {
            key for record in records for key in record.metrics if not key.startswith("media/")
        }
        raise Refusal(
            f"No run has numbers under {metric}. {suggest(metric, known or SCORE_METRICS)}"
        )
    if add_rule and not is_score:
        raise Refusal(f"A rule has a score, and no {metric}.")
    if baselines and not is_score:
        raise Refusal(f"The baselines have no {metric}, but only {' and '.join(SCORE_METRICS)}.")
    readable = [record for record in records if record.settings]
    groups = group_runs(readable, group_by) if readable else []
    published, unmatched = baselines_for(groups, metric) if baselines else ([], [])
    rules, unfit = add_rule(groups) if add_rule else ([], [])
    groups, against, notes = arrange(groups + rules + published, layout)
    settings = tables.settings_table([group for group in groups if group.kind == OWN])
    comparisons = compare(groups, is_score, against)
    pictures = figures.draw_all(groups, comparisons, metric, families, layout)
    sheets = {
        "scores": tables.scores_table(groups, is_score),
        "runs": tables.runs_table(groups, [record for record in records if not record.settings]),
        "settings": settings,
        "curves": tables.curves_table(groups),
    }
    if is_score and (five := tables.atari_5_table(groups)).rows:
        sheets["atari-5"] = five
    for number, comparison in enumerate(comparisons, 1):
        sheets[f"comparison-{number}"] = tables.comparison_table(comparison)
    for number, family in enumerate(families, 1):
        sheets[f"population-{number}"] = family.schedule()

    runs = sheets["runs"]
    engine = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    engine.globals["counted"] = counted
    engine.filters |= {
        "figure": tables.figure,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    page = engine.from_string(Path(__file__).with_name("page.html").read_text("utf-8")).render(
        metric=metric,
        is_score=is_score,
        groups=groups,
        published=published,
        unmatched=unmatched + unfit + notes,
        comparisons=comparisons,
        families=families,
        pictures=pictures,
        sheets=sheets,
        left_out=runs._replace(
            rows=[r for r in runs.rows if r[runs.header.index("final")] is None]
        ),
        warned=[record for record in records if record.warnings],
        repeated=repeated_seeds(groups),
        limits={"lines": figures.MAX_LINES, "panels": figures.MAX_PANELS, "paired": MAX_PAIRED},
        final_share=FINAL_SHARE,
    )
    files = {f"{name}.csv": sheet.as_csv() for name, sheet in sheets.items()}
    scored = (name for name in sheets if name.startswith(("scores", "atari-5", "comparison")))
    files |= {f"{name}.tex": sheets[name].as_latex() for name in scored}
    for name, picture in pictures.items():
        files |= {f"{name}.png": picture.png, f"{name}.pdf": picture.pdf}
    return page.encode("utf-8", "backslashreplace"), files
