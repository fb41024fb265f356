from killtrace.cli import main

main(prog_name="killtrace")
