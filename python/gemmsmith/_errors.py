"""The library's failures as exceptions. A bad argument raises ValueError or TypeError instead."""


class Error(RuntimeError):
    """Any failure of gemmsmith's own."""


class NoDeviceError(Error):
    """There is no OpenCL device. The message says what to install."""


class UnsupportedError(Error):
    """The request is valid but beyond the device, as float64 is on some."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has no room."""


class DeviceError(Error):
    """The driver failed."""


class ForkError(Error):
    """This process is a fork of one that had used a device, which no driver survives."""


_BY_STATUS: dict[int, type[Exception]] = {
    1: ValueError,
    2: NoDeviceError,
    3: UnsupportedError,
    4: OutOfMemoryError,
    5: DeviceError,
    8: ForkError,
}


def class_of(status: int) -> type[Exception]:
    """For a status of gemmsmith.h."""
    return _BY_STATUS.get(status, Error)
