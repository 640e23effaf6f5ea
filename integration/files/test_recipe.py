from harness.manual import commands_in


def test_the_recipe_for_a_cluster_with_no_shared_disk(lab):
    lab.write("simulate.sh", '#!/bin/sh\nmkdir "$2" && cat "$1"/* >"$2/all"\n')
    lab.write("inputs/first", "1\n", 0o644)
    lab.write("inputs/second", "2\n", 0o644)
    (commands,) = commands_in("files", "Send and fetch")
    lab.shell(commands)
    assert (lab.work / "results/all").read_text() == "1\n2\n"
