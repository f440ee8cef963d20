def is_lower_case(output):
    return output.islower()
