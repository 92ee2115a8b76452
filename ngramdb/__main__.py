from ngramdb.cli.main import start

start()
