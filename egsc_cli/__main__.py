from egsc_cli import main

main()
