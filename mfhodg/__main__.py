from mfhodg.cli.main import main

main(prog_name="mfhodg")
