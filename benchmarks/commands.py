def time_commands(*a):
    pass
