from ngramdb.cli.main import main

main()
