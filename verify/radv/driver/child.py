"""The process that loads the driver and creates pipelines. What RADV prints goes to its standard error."""

import os
import resource
import signal
import sys
from contextlib import ExitStack, suppress
from itertools import groupby
from multiprocessing.connection import Connection
from typing import Any

from verify.radv.driver.request import FEATURES, Device, Pipeline, Refusal, Shader, Varying

_STAGE_BITS = {"vert": 0x01, "frag": 0x10, "comp": 0x20}
_PROPERTIES = "VK_KHR_pipeline_executable_properties"
_API_VERSION = 1 << 22 | 3 << 12
_RADV = 3
_SWITCHES = ("ACO_DEBUG", "RADV_DEBUG", "RADV_PERFTEST")
_NUMBERS = {"float": "SFLOAT", "int": "SINT", "uint": "UINT"}


def _format(slot: Varying, count: int = 4) -> str:
    return f"{''.join(f'{channel}{slot.bits}' for channel in 'RGBA'[:count])}_{_NUMBERS[slot.kind]}"


class _Vulkan:
    def __init__(self, vk: Any) -> None:
        self.vk = vk
        application = vk.VkApplicationInfo(apiVersion=_API_VERSION)
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        for physical in vk.vkEnumeratePhysicalDevices(instance):
            driver = vk.VkPhysicalDeviceDriverProperties()
            properties = vk.VkPhysicalDeviceProperties2(pNext=driver)
            vk.vkGetPhysicalDeviceProperties2(physical, properties)
            if driver.driverID == _RADV:
                break
        else:
            raise vk.VkErrorIncompatibleDriver
        self.push_constants = properties.properties.limits.maxPushConstantsSize
        self.most_sets = properties.properties.limits.maxBoundDescriptorSets
        chain = [vk.VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR()]
        for version in ("13", "11", "12"):
            chain.append(getattr(vk, f"VkPhysicalDeviceVulkan{version}Features")(pNext=chain[-1]))
        features = vk.VkPhysicalDeviceFeatures2(pNext=chain[-1])
        vk.vkGetPhysicalDeviceFeatures2(physical, features)
        features.features.robustBufferAccess = chain[1].robustImageAccess = 0
        queue = vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(pNext=features, pQueueCreateInfos=[queue], ppEnabledExtensionNames=[_PROPERTIES])
        self.device = vk.vkCreateDevice(physical, info, None)
        self.description = Device(
            vk.ffi.string(properties.properties.deviceName).decode(errors="replace"),
            vk.ffi.string(driver.driverInfo).decode(errors="replace"),
            " ".join((bytes(properties.properties.pipelineCacheUUID).hex(), *(os.getenv(v, "") for v in _SWITCHES))),
            frozenset(f for f in FEATURES if getattr(features.features, f, 0) or getattr(chain[-1], f, 0)),
        )

    def compile(self, pipeline: Pipeline) -> dict[str, int] | Refusal:
        """The wave size of each stage."""
        vk = self.vk
        if any(d.set >= self.most_sets for shader in pipeline.shaders for d in shader.descriptors):
            return Refusal(f"the driver has only {self.most_sets} descriptor sets")
        with ExitStack() as self.cleanup:
            layout = self._layout(pipeline.shaders)
            if len(pipeline.shaders) == 1:
                size = pipeline.wave and vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(
                    requiredSubgroupSize=pipeline.wave
                )
                stage = self._stage(pipeline.shaders[0], size)
                info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
                made = vk.vkCreateComputePipelines(self.device, None, 1, [info], None)[0]
            else:
                made = self._graphics(pipeline, layout)
            self.cleanup.callback(vk.vkDestroyPipeline, self.device, made, None)
            return self._waves(made)

    def _create(self, kind: str, **fields: Any) -> Any:
        vk = self.vk
        made = getattr(vk, f"vkCreate{kind}")(self.device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)
        self.cleanup.callback(getattr(vk, f"vkDestroy{kind}"), self.device, made, None)
        return made

    def _layout(self, shaders: tuple[Shader, ...]) -> Any:
        vk, stages = self.vk, sum(_STAGE_BITS[shader.stage] for shader in shaders)
        descriptors = [descriptor for shader in shaders for descriptor in shader.descriptors]
        sets = [
            [
                vk.VkDescriptorSetLayoutBinding(d.binding, getattr(vk, f"VK_DESCRIPTOR_TYPE_{d.type}"), d.count, stages)
                for d in descriptors
                if d.set == number
            ]
            for number in range(max((descriptor.set + 1 for descriptor in descriptors), default=0))
        ]
        has_range = any(shader.has_push_constants for shader in shaders)
        return self._create(
            "PipelineLayout",
            pSetLayouts=[self._create("DescriptorSetLayout", pBindings=bindings) for bindings in sets],
            pPushConstantRanges=[vk.VkPushConstantRange(stages, 0, self.push_constants)] * has_range,
        )

    def _stage(self, shader: Shader, extension: Any = None) -> Any:
        module = self._create("ShaderModule", codeSize=len(shader.code), pCode=shader.code)
        return self.vk.VkPipelineShaderStageCreateInfo(
            pNext=extension, stage=_STAGE_BITS[shader.stage], module=module, pName=shader.entry
        )

    def _graphics(self, pipeline: Pipeline, layout: Any) -> Any:
        vk = self.vk
        vertex, fragment = pipeline.shaders
        inputs = [next(slots) for _, slots in groupby(vertex.inputs, lambda slot: slot.location)]
        formats = [vk.VK_FORMAT_UNDEFINED] * max((slot.location + 1 for slot in fragment.outputs), default=0)
        for slot in fragment.outputs:
            name = (slot.kind == "float" and pipeline.color_format) or _format(slot)
            formats[slot.location] = getattr(vk, f"VK_FORMAT_{name}")
        attributes = [
            vk.VkVertexInputAttributeDescription(
                slot.location, 0, getattr(vk, f"VK_FORMAT_{_format(slot, 2 if slot.bits == 64 else 4)}"), 16 * index
            )
            for index, slot in enumerate(inputs)
        ]
        # The binding copies arrays of structures without what they point to, so these must outlive the call.
        stages = [self._stage(shader) for shader in pipeline.shaders]
        info = vk.VkGraphicsPipelineCreateInfo(
            pNext=vk.VkPipelineRenderingCreateInfo(
                pColorAttachmentFormats=formats,
                depthAttachmentFormat=vk.VK_FORMAT_D32_SFLOAT_S8_UINT,
                stencilAttachmentFormat=vk.VK_FORMAT_D32_SFLOAT_S8_UINT,
            ),
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=[vk.VkVertexInputBindingDescription(0, 16 * len(inputs))] * bool(inputs),
                pVertexAttributeDescriptions=attributes,
            ),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1.0),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(depthTestEnable=1, depthWriteEnable=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)] * len(formats)
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
                pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
            ),
            layout=layout,
        )
        return vk.vkCreateGraphicsPipelines(self.device, None, 1, [info], None)[0]

    def _waves(self, pipeline: Any) -> dict[str, int]:
        """The binding's own wrapper frees the answer before it is read."""
        vk, name = self.vk, "vkGetPipelineExecutablePropertiesKHR"
        query = vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetDeviceProcAddr(self.device, name.encode()))
        found = vk.ffi.new("VkPipelineExecutablePropertiesKHR[]", [vk.VkPipelineExecutablePropertiesKHR()] * 8)
        count, info = vk.ffi.new("uint32_t*", len(found)), vk.VkPipelineInfoKHR(pipeline=pipeline)
        query(self.device, vk.ffi.addressof(info), count, found)
        executables = list(found[0 : count[0]])
        return {stage: e.subgroupSize for e in executables for stage, bit in _STAGE_BITS.items() if e.stages & bit}


def serve(connection: Connection) -> None:
    try:
        import vulkan as vk
    except OSError:
        connection.send(Refusal("the Vulkan loader is missing: install the package libvulkan1"))
        return
    try:
        loaded = _Vulkan(vk)
    except vk.VkError as error:
        connection.send(Refusal(f"Vulkan offers no RADV device ({type(error).__name__})"))
        return
    connection.send(loaded.description)
    while True:
        pipeline: Pipeline = connection.recv()
        # A compiler that hangs must end even if wavecheck has been killed meanwhile.
        signal.setitimer(signal.ITIMER_REAL, pipeline.seconds)
        try:
            reply = loaded.compile(pipeline)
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
