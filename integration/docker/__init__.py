"""Any site file as a cluster of containers. scripts/docker-cluster is the command, and docs/docker.md its manual."""
