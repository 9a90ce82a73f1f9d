from pathlib import Path


def peak_memory():
    """This process's most resident bytes. `ru_maxrss` would also count those of its parent."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
