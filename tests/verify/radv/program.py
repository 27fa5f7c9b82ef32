"""A Vulkan program that knows nothing of how it is watched: THREADS STATUS SHADER.spv..."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import vulkan as vk

from verify.radv.driver.devices import Devices
from verify.radv.driver.pipelines import compile_pipeline
from verify.radv.driver.request import Pipeline
from verify.radv.driver.spirv import read_shaders

threads, status, *files = sys.argv[1:]
devices = Devices(vk, print)
pipelines = [Pipeline(tuple(read_shaders(Path(file).read_bytes())), None, None, 60) for file in files]
print(f"running on {devices.description.name}", flush=True)
os.write(2, b"warning: \xff is no text\n\n  indented\ncompiling... ")
with ThreadPoolExecutor(int(threads)) as pool:
    list(pool.map(lambda pipeline: compile_pipeline(devices, pipeline), pipelines))
os.write(2, b"done")
sys.exit(int(status))
