from siftrec.cli.main import main

main()
