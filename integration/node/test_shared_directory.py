"""Several hosts may keep their workers' files in one directory."""


def test_evicting_leaves_a_node_of_another_host_alone(start_cluster):
    cluster = start_cluster('[[nodes]]\nnames = "n1"\nhardware = { cpus = 2 }\n')
    gate = cluster.gate()
    job = cluster.start(gate)["id"]
    note = cluster.directory / "workers/n1/host"
    here = note.read_text()

    note.write_text("elsewhere")
    cluster.run("allot-worker", "--name", "n1", "--evict")
    note.write_text(here)

    gate.open()
    assert cluster.wait_for(job, "completed")["attempt"] == 1
