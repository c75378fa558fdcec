from trustbook.cli import main

main()
