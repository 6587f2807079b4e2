import io

from report.samples import bolts, busy, finding, hostile, result, row
from rich.console import Console

from sceneproof.acceptance.result import Result
from sceneproof.report.terminal import print_summary


def printed(outcome, terminal=False, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    console = Console(file=stream, width=80, force_terminal=terminal, color_system=None)
    print_summary(outcome, console)
    stream.seek(0)
    return stream.read()


def test_the_verdict_comes_first_then_whose_move_it_is():
    lines = printed(result(row(findings=[finding()]))).splitlines()
    assert lines[0] == "REJECT  A requirement failed."
    assert lines[3:] == [
        "Producer: repair the scene (repair_scene, required)",
        "FAIL  panel-size  /World/Panel is 60 mm too narrow along x",
    ]


def test_a_clean_delivery_takes_a_few_lines():
    rules = [row(f"delivery.{index}", kind="rule") for index in range(12)]
    shown = printed(result(row(measured=0.0004, unit="m"), *rules, verdict="ACCEPT"))
    assert len(shown.splitlines()) <= 5
    assert "PASS  panel-size" in shown
    assert "(measured 0.4 mm)" in shown
    assert "Rules: 12 passed." in shown


def test_many_passes_are_counted():
    shown = printed(result(*(row(f"r{index}") for index in range(40)), verdict="ACCEPT"))
    assert "40 of 40 requirements passed" in shown
    assert "PASS" not in shown


def test_a_thousand_like_findings_take_one_line():
    (line,) = [x for x in printed(result(row(findings=bolts(1000)))).splitlines() if "Bolt" in x]
    assert line.endswith("1,000 alike, the worst: /World/Bolt_0 is 1000 mm too long")


def test_place_mend_and_history_are_shown_and_the_moment_is_not_repeated():
    shown = printed(busy())
    assert "[near (1.25, 0.3, 0.92) m; mend: move +46 mm along x]" in shown
    assert shown.count("2.4 s") == 1
    assert "[new] /World/Line_2" in shown
    assert [line.split()[1] for line in shown.splitlines() if line[:5] == "fixed"] == ["panel-size"]
    assert "/World/Steam is a volume" in shown


def test_a_terminal_gets_80_columns_and_the_same_words_as_a_pipe():
    wrapped = printed(busy(), terminal=True)
    assert max(map(len, wrapped.splitlines())) <= 80
    assert wrapped.split() == printed(busy()).split()


def test_scene_text_is_neither_markup_nor_control():
    shown = printed(hostile(), terminal=True)
    assert "[bold red]{{ 7 * 7 }}\\x1b[2J\\u202egnp\\nACCEPT" in " ".join(shown.split())
    assert all(line.isprintable() for line in shown.split("\n"))
    assert not any(line.startswith("ACCEPT") for line in shown.splitlines())


def test_an_ascii_console_gets_ascii():
    shown = printed(result(row(), row("door", [finding("/Tür")])), encoding="ascii")
    assert "0.3 x 0.16 x 0 m" in shown
    assert "/T\\xfcr" in shown


def test_an_error_says_that_nothing_was_checked():
    shown = printed(Result(verdict="ERROR", error="contract.yaml:14: no such check."))
    assert shown == "ERROR  Nothing was checked.\nerror: contract.yaml:14: no such check.\n"
