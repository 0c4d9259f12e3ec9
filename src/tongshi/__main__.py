from tongshi.cli import main

main()
