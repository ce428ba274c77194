from upsolve.cli.main import main

main()
