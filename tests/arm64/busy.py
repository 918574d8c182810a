"""Needs nothing that a minimal Python lacks."""


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


print("ready", flush=True)
while True:
    fibonacci(12)
