from streamsim.cli import main

main(prog_name="streamsim")
