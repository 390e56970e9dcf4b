from arcadebench.cli import main

main()
