"""Results made for the views to show."""

from sceneproof.acceptance.result import (
    DeliveredFile,
    EarlierFinding,
    Finding,
    Inventory,
    Requirement,
    Result,
    Subjects,
    Unmeasured,
)

HOSTILE = (
    '</code><script>document.title="x"</script><img src="x.png" onerror="alert(1)">'
    "[bold red]{{ 7 * 7 }}\x1b[2J\u202egnp\nACCEPT"
)


def finding(subject="/World/Panel", message="is 60 mm too narrow along x", **fields):
    fields = {"code": "size", "next_action": "repair_scene"} | fields
    return Finding(id=subject, subject=subject, message=message, **fields)


def row(name="panel-size", findings=(), **fields):
    usual = {
        "says": "/World/Panel measures 0.3 × 0.16 × 0 m within 1 mm",
        "severity": "required",
        "status": findings[0].status if findings else "PASS",
        "next_action": findings[0].next_action if findings else "none",
        "subjects": Subjects(
            total=len(findings) or 1, failed=len(findings), passed=int(not findings)
        ),
    }
    return Requirement(id=name, findings=list(findings), **(usual | fields))


def result(*rows, **fields):
    usual = {
        "verdict": "REJECT",
        "reason": "A requirement failed.",
        "scene": "scene.usda",
        "contract": "contract.yaml",
        "approval": "implicit",
        "revision": "sha256:" + "ab" * 32,
        "scope": "sha256:" + "cd" * 32,
    }
    return Result(requirements=list(rows), **(usual | fields))


def earlier(fate, subject="/World/Old"):
    return EarlierFinding(id=subject, subject=subject, message="was wrong", fate=fate)


def bolts(count, **fields):
    return [
        finding(f"/World/Bolt_{index}", f"is {count - index} mm too long", **fields)
        for index in range(count)
    ]


def hostile():
    """The same hostile text in every field that a scene or a contract can fill."""
    texts = dict.fromkeys(("says", "source", "wanted", "unit"), HOSTILE)
    gone = [earlier("fixed", HOSTILE)]
    return result(
        row(f"{HOSTILE}!", [finding(HOSTILE, HOSTILE)] * 5, measured=1, notes=[HOSTILE], **texts),
        row("mended", earlier_findings=gone),
        inventory=Inventory(
            files=[DeliveredFile(path=HOSTILE, bytes=1, sha256=HOSTILE)],
            cameras=[HOSTILE],
            unmeasured=[Unmeasured(path=HOSTILE, reason=HOSTILE)],
        ),
        **dict.fromkeys(("reason", "scene", "contract", "baseline", "intended_use"), HOSTILE),
    )


def busy():
    """Some of everything."""
    clash = finding(
        "/World/Line_2/Press/Arm/Link",
        "comes within 4 mm of /World/Line_2/Guard at 2.4 s (wanted: 50 mm)",
        time=2.4,
        place=(1.25, 0.3, 0.92),
        mend=(0.046, 0, 0),
        since="new",
    )
    floating = finding("/World/Crate", "touches nothing", next_action="review_finding")
    return result(
        row("suspect.floating", [floating], kind="rule", severity="advisory", says="None floats"),
        row(
            "arm-clear",
            [clash],
            says="The arm keeps 50 mm from the guard",
            source="Safety review, item 4",
            measured=0.004,
            unit="m",
            wanted="at least 50 mm",
            interval=(0, 6),
            subjects=Subjects(total=3, passed=2, failed=1, hidden=2),
            notes=["Subdivision surfaces are measured on their control mesh."],
        ),
        row("bolt-length", bolts(1000, since="persisting"), says="Each bolt is 40 mm long"),
        row(
            "load-test",
            kind="evidence",
            says="An engine run showing the shelf holds 40 kg",
            status="UNKNOWN",
            next_action="provide_evidence",
            subjects=Subjects(),
        ),
        row(
            measured=[0.3, 0.16, 0.0],
            unit="m",
            wanted="300 × 160 × 0 mm ± 1 mm",
            earlier_findings=[earlier("fixed", "/World/Panel")],
        ),
        row("loosened", change="changed", earlier_findings=[earlier("changed")]),
        row(
            "gone",
            status="UNASSESSED",
            next_action="review_specification",
            change="dropped",
            earlier_findings=[earlier("unassessed")],
        ),
        row("delivery.physics", kind="rule", status="NO_SUBJECTS", says="Masses are valid"),
        row(
            "delivery.units", kind="rule", status="UNASSESSED", severity="skip", says="Units agree"
        ),
        previous_revision="sha256:" + "ef" * 32,
        intended_use="Judge whether the press line can be run with its guard closed",
        inventory=Inventory(
            files=[DeliveredFile(path="scene.usda", bytes=20_480, sha256="12" * 32)],
            prims=1200,
            gprims=1004,
            bounds=([0, 0, 0], [4, 2, 1.5]),
            unmeasured=[Unmeasured(path="/World/Steam", reason="is a volume")],
        ),
    )
