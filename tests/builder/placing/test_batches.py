from builder.driving import action, crate, row, send


def test_one_batch_builds_a_room_and_uses_its_walls(world):
    send(world, crate(), action("Duplicate", "crate", 1))
    seen = send(
        world,
        action("Room", [4, 3, 2.5]),
        action("Beside", name="crate", target="north wall", gap=0, along=1),
        action("PutOn", "crate#1", "crate"),
        action("Face", "crate#1", "west"),
    )
    assert [round(each, 3) for each in row(seen, "crate").center] == [1, 1.288, 0.15]
    assert row(seen, "crate_copy_1").rotation[2] == -90
    assert round(row(seen, "crate_copy_1").center[2], 3) == 0.45
    assert not [each for each in seen.warnings if each.kind in ("collision", "floating")]
