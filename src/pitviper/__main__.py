from pitviper.cli import main

main()
