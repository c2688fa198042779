from rl_suite.runs import stopwatch


def test_each_second_counts_for_the_innermost_phase_and_only_while_training(monkeypatch):
    watch, now = stopwatch.Stopwatch(), [0]
    monkeypatch.setattr(stopwatch.time, "process_time", lambda: now[0])
    monkeypatch.setattr(stopwatch.time, "perf_counter", lambda: 2 * now[0])

    @watch.on("environment")
    def step():
        now[0] += 1

    @watch.on("acting")
    def collect():
        now[0] += 10
        step()
        step()

    collect()  # as an evaluation does
    watch.switch("gradient")
    collect()
    now[0] += 100
    watch.switch(None)
    assert watch.take() == {
        "cpu": {"environment": 2, "acting": 10, "gradient": 100},
        "wall": {"environment": 4, "acting": 20, "gradient": 200},
    }
    assert watch.take() == {"cpu": {}, "wall": {}}
