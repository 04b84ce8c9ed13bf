from helixsite.cli import main

main(prog_name="helix")
