"""allot.Executor. Calls wait in a Pool, whose Workers each have a thread, and a job that runs server.py."""
