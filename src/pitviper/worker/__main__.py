from pitviper.worker.supervisor import main

main()
