"""What it takes to run Atlas: the database, the processes, and the checks on both."""
