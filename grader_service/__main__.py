from grader_service.cli import main

main()
