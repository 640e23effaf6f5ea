from pathlib import Path

RELEASES = [line.split()[0] for line in Path(__file__).with_name("commits.txt").read_text().splitlines()]
