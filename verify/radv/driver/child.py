"""The process that loads the driver and creates pipelines. What RADV prints goes to its standard error."""

import resource
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from verify.radv.driver.devices import Devices
from verify.radv.driver.pipelines import compile_pipeline
from verify.radv.driver.request import Pipeline, Refusal


def serve(connection: Connection) -> None:
    try:
        import vulkan as vk
    except OSError:
        connection.send(Refusal("the Vulkan loader is missing: install the package libvulkan1"))
        return
    try:
        devices = Devices(vk, connection.send)
    except vk.VkError as error:
        connection.send(Refusal(f"Vulkan offers no RADV device ({type(error).__name__})"))
        return
    connection.send(devices.description)
    while True:
        pipeline: Pipeline = connection.recv()
        # A compiler that hangs must end even if wavecheck has been killed meanwhile.
        signal.setitimer(signal.ITIMER_REAL, pipeline.seconds)
        try:
            reply = compile_pipeline(devices, pipeline)
        except (vk.VkError, vk.VkException) as error:
            reply = Refusal(f"the driver refused the pipeline ({type(error).__name__})")
        except (AttributeError, OverflowError) as error:
            reply = Refusal(f"no pipeline can be made for this shader's interface: {error}")
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.send(reply)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
