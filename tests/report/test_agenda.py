from report.samples import bolts, busy, earlier, finding, result, row

from sceneproof.report.agenda import fold, history_of, next_steps


def test_many_like_findings_fold_and_a_few_stay_apart():
    folds = fold(row(findings=[*bolts(1000), *bolts(2, code="other")]))
    assert [len(each.findings) for each in folds] == [1000, 1, 1]
    assert folds[0].worst.message == "is 1000 mm too long"


def test_a_fold_counts_what_is_new_in_it():
    (only,) = fold(row(findings=[*bolts(5, since="persisting"), finding(since="new")]))
    assert only.since == "1 new, 5 persisting"


def test_required_steps_come_before_advisory_ones():
    assert [(step.who, step.action, step.advisory) for step in next_steps(busy())] == [
        ("Producer", "repair_scene", False),
        ("Producer", "provide_evidence", False),
        ("Owner", "review_specification", False),
        ("Reviewer", "review_finding", True),
    ]


def test_a_finding_goes_by_its_own_action_and_not_its_rows():
    undecided = finding("/Fog", status="UNKNOWN", next_action="review_specification")
    steps = next_steps(result(row(findings=[finding(), undecided])))
    assert [(step.who, step.folds[0].status) for step in steps] == [
        ("Producer", "FAIL"),
        ("Owner", "UNKNOWN"),
    ]


def test_an_awaited_approval_is_the_owners_move():
    (step,) = next_steps(result(row(), approval="pending"))
    assert step.who == "Owner"
    assert "approved" in step.remark


def test_one_row_cannot_crowd_out_another():
    varied = [finding(f"/P{index}", code=str(index)) for index in range(100)]
    (step,) = next_steps(result(row("noisy", varied), row("quiet", [finding()])))
    folds, left = step.shown(most=3, most_of_row=50)
    assert [each.row.id for each in folds] == ["noisy", "noisy", "quiet"]
    assert left == 98


def test_a_changed_or_dropped_requirement_is_never_fixed():
    history = history_of(busy())
    labels = {change.row.id: change.label for change in history.changes}
    assert labels == {"loosened": "changed", "gone": "dropped", "panel-size": "fixed"}
    counts = "1 fixed, 1 new, 1,000 persisting, 1 not judged again, 1 requirement changed"
    assert history.summary.startswith(counts)


def test_many_fixed_findings_fold():
    gone = [earlier("fixed", f"/P{index}") for index in range(500)]
    (change,) = history_of(result(row(earlier_findings=gone))).changes
    assert "500 findings" in change.lead


def test_a_first_run_has_no_history():
    assert history_of(result(row(findings=[finding()]))) is None
