from agent_runner.cli import main

main(prog_name="qagym")
