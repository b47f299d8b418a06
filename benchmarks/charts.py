"""Pictures of what `compare.measure` returns."""

from typing import Any

from matplotlib.figure import Figure

Table = dict[str, dict[str, Any]]  # each contender's figures

COLOURS = {
    "opencl": "#0b5fa5",
    "numpy": "#6fb1e4",
    "tf": "#f2a541",
    "tf-xla": "#c76b00",
    "jax-reverse": "#b7d7a8",
    "jax-forward": "#5fa84f",
    "jax-jet": "#25601c",
    "torch": "#c0392b",
    "torch-compile": "#7b1d13",
}


def step_times(tables: dict[str, Table], path: str) -> None:
    """One panel of bars for each problem."""
    figure = Figure(figsize=(11, 2.2 * -(-len(tables) // 3)), layout="constrained")
    for number, (name, table) in enumerate(tables.items(), 1):
        times = {contender: row["step_ms"] for contender, row in table.items() if "step_ms" in row}
        axes = figure.add_subplot(-(-len(tables) // 3), 3, number, title=name, xticks=[])
        bars = axes.barh(list(times), list(times.values()), color=[COLOURS[contender] for contender in times])
        axes.bar_label(bars, fmt="%.3g", padding=2)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("Milliseconds for one training step")
    figure.savefig(path, dpi=90)


def speed_against_peers(tables: dict[str, Table], peers: list[str], path: str) -> None:
    """One row for each model, with a bar from the fastest peer's speed to that of our fastest evaluator."""
    rows = []
    for name, table in tables.items():
        times = {contender: row["step_ms"] for contender, row in table.items() if "step_ms" in row}
        ranked = sorted(times, key=times.__getitem__)
        ours = next((contender for contender in ranked if contender not in peers), None)
        peer = next((contender for contender in ranked if contender in peers), None)
        if ours and peer:
            label = f"{times[ours]:.4g} ms on {ours}, {times[peer]:.4g} ms on {peer}"
            rows.append((times[peer] / times[ours], name, label))
    if not rows:
        raise ValueError("the chart needs a model that was timed both on one of our evaluators and on a peer")
    speeds, names, labels = zip(*sorted(rows))
    figure = Figure(figsize=(10, 1.1 + 0.32 * len(rows)), layout="constrained")
    axes = figure.add_subplot(title="Speed as a multiple of the fastest peer's")
    colours = [COLOURS["opencl"] if speed >= 1 else "#999999" for speed in speeds]
    bars = axes.barh(names, [speed - 1 for speed in speeds], left=1, color=colours)
    axes.bar_label(bars, [f"{speed:.2f}x" for speed in speeds], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(1, *speeds) / 1.5, max(1, *speeds) * 1.5)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    notes = axes.secondary_yaxis("right")
    notes.set_yticks(range(len(rows)), labels, color="#555555", fontsize="small")
    notes.tick_params(right=False)
    notes.spines["right"].set_visible(False)
    figure.savefig(path, dpi=90)


def cost_by_order(tables: dict[int, Table], path: str) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    titles = {"first_s": "Building, compiling and the first step (s)", "step_ms": "Each later step (ms)"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items()):
        for contender in tables[min(tables)]:
            points = {
                order: table[contender][key] for order, table in tables.items() if key in table.get(contender, {})
            }
            axes.plot(list(points), list(points.values()), "o-", color=COLOURS[contender], label=contender)
        axes.set(title=title, xlabel="order of the derivative", yscale="log", xticks=list(tables))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(path, dpi=90)


def errors_against_time(curves: dict[str, dict[str, list[tuple[float, float]]]], path: str) -> None:
    """A panel for each problem, with a line for each method."""
    columns = min(len(curves), 3)
    rows = -(-len(curves) // columns)
    figure = Figure(figsize=(3.6 * columns, 3 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for axes, (name, methods) in zip(panels.flat, curves.items()):
        for method, curve in methods.items():
            axes.semilogy(*zip(*curve), label=method)
        axes.set(title=name, xlabel="seconds", ylabel="relative L2 error", xlim=0)
        axes.grid(alpha=0.3)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=100)
