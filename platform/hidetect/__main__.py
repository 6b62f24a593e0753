from hidetect.cli.main import main

main()
