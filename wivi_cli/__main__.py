from wivi_cli.main import main

main()
