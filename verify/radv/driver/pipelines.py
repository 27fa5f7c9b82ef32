"""A Vulkan pipeline for some shaders, made in the process that loads the driver. Making it is what compiles them."""

from contextlib import ExitStack
from itertools import groupby
from typing import Any

from verify.radv.driver.devices import Devices
from verify.radv.driver.request import RAY_STAGES, Pipeline, Refusal, Shader, Stage, Varying, not_offered

_STAGE_BITS: dict[Stage, int] = {
    "vert": 0x1,
    "tesc": 0x2,
    "tese": 0x4,
    "geom": 0x8,
    "frag": 0x10,
    "comp": 0x20,
    "task": 0x40,
    "mesh": 0x80,
    "rgen": 0x100,
    "rahit": 0x200,
    "rchit": 0x400,
    "rmiss": 0x800,
    "rint": 0x1000,
    "rcall": 0x2000,
}
_STAGE_NEEDS = {"mesh": "EXT_mesh_shader", **dict.fromkeys(RAY_STAGES, "KHR_ray_tracing_pipeline")}
_TOPOLOGIES = {
    "points": "POINT_LIST",
    "lines": "LINE_LIST",
    "lines_adjacency": "LINE_LIST_WITH_ADJACENCY",
    "triangles_adjacency": "TRIANGLE_LIST_WITH_ADJACENCY",
}
_NUMBERS = {"float": "SFLOAT", "int": "SINT", "uint": "UINT"}
_UNUSED = 0xFFFFFFFF
"""VK_ATTACHMENT_UNUSED and VK_SHADER_UNUSED_KHR."""
_MOST_EXECUTABLES = 16
_RAY_PIPELINE, _RAY_GROUP, _RAY_INTERFACE = 1000150015, 1000150016, 1000150018
"""The sType of each structure. The binding has these three wrong."""


def _format(slot: Varying, count: int = 4) -> str:
    return f"{''.join(f'{channel}{slot.bits}' for channel in 'RGBA'[:count])}_{_NUMBERS[slot.kind]}"


def compile_pipeline(devices: Devices, pipeline: Pipeline) -> dict[str, int] | Refusal:
    """The wave size of each stage."""
    shaders, limits = pipeline.shaders, devices.limits
    if any(d.set >= limits.maxBoundDescriptorSets for shader in shaders for d in shader.descriptors):
        return Refusal(f"the driver has only {limits.maxBoundDescriptorSets} descriptor sets")
    for needed in (_STAGE_NEEDS[shader.stage] for shader in shaders if shader.stage in _STAGE_NEEDS):
        if needed not in devices.extensions:
            return Refusal(not_offered(f"VK_{needed}"))
    for shader in shaders:
        devices.check_matrices(shader.matrices)
    with ExitStack() as cleanup:
        return _Builder(devices, pipeline, cleanup).compile()


class _Builder:
    def __init__(self, devices: Devices, pipeline: Pipeline, cleanup: ExitStack) -> None:
        self.vk, self.limits, self.pipeline, self.cleanup = devices.vk, devices.limits, pipeline, cleanup
        self.device = devices.for_extensions(name for shader in pipeline.shaders for name in shader.extensions)
        self.shaders = {shader.stage: shader for shader in pipeline.shaders}
        self.layout = self._layout()
        # The binding copies arrays of structures without what they point to, so these must outlive the call.
        self.stages = [self._stage(shader) for shader in pipeline.shaders]

    def compile(self) -> dict[str, int]:
        vk, first = self.vk, self.pipeline.shaders[0].stage
        if first == "comp":
            info = vk.VkComputePipelineCreateInfo(stage=self.stages[0], layout=self.layout)
            made = vk.vkCreateComputePipelines(self.device, None, 1, [info], None)[0]
        else:
            made = self._ray_tracing() if first in RAY_STAGES else self._graphics()
        self.cleanup.callback(vk.vkDestroyPipeline, self.device, made, None)
        return self._waves(made)

    def _create(self, kind: str, **fields: Any) -> Any:
        vk = self.vk
        made = getattr(vk, f"vkCreate{kind}")(self.device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)
        self.cleanup.callback(getattr(vk, f"vkDestroy{kind}"), self.device, made, None)
        return made

    def _layout(self) -> Any:
        """A stage sees only its own resources. Vulkan shows input attachments to no stage but the fragment's."""
        vk, shaders = self.vk, self.pipeline.shaders
        owned = [(descriptor, _STAGE_BITS[shader.stage]) for shader in shaders for descriptor in shader.descriptors]
        sets = [
            [
                vk.VkDescriptorSetLayoutBinding(d.binding, getattr(vk, f"VK_DESCRIPTOR_TYPE_{d.type}"), d.count, stage)
                for d, stage in owned
                if d.set == number
            ]
            for number in range(max((descriptor.set + 1 for descriptor, _ in owned), default=0))
        ]
        pushed = sum(_STAGE_BITS[shader.stage] for shader in shaders if shader.has_push_constants)
        return self._create(
            "PipelineLayout",
            pSetLayouts=[self._create("DescriptorSetLayout", pBindings=bindings) for bindings in sets],
            pPushConstantRanges=[vk.VkPushConstantRange(pushed, 0, self.limits.maxPushConstantsSize)] * bool(pushed),
        )

    def _stage(self, shader: Shader) -> Any:
        vk, wave = self.vk, self.pipeline.wave if shader.stage == "comp" else None
        return vk.VkPipelineShaderStageCreateInfo(
            pNext=wave and vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=wave),
            stage=_STAGE_BITS[shader.stage],
            module=self._create("ShaderModule", codeSize=len(shader.code), pCode=shader.code),
            pName=shader.entry,
        )

    def _graphics(self) -> Any:
        vk, fragment = self.vk, self.shaders["frag"]
        colors = {
            s.location: (s.kind == "float" and self.pipeline.color_format) or _format(s) for s in fragment.outputs
        }
        blend = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)
        if fragment.has_dual_source:
            blend.blendEnable = 1
            blend.srcColorBlendFactor = blend.srcAlphaBlendFactor = vk.VK_BLEND_FACTOR_ONE
            blend.dstColorBlendFactor = vk.VK_BLEND_FACTOR_SRC1_COLOR
            blend.dstAlphaBlendFactor = vk.VK_BLEND_FACTOR_SRC1_ALPHA
        info = vk.VkGraphicsPipelineCreateInfo(
            pStages=self.stages,
            **(self._vertex_input() if "vert" in self.shaders else {}),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1.0),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(depthTestEnable=1, depthWriteEnable=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[blend] * (max(colors, default=-1) + 1)
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
                pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
            ),
            layout=self.layout,
            renderPass=self._render_pass(colors, {slot.location: _format(slot) for slot in fragment.attachments}),
        )
        return vk.vkCreateGraphicsPipelines(self.device, None, 1, [info], None)[0]

    def _vertex_input(self) -> dict[str, Any]:
        vk = self.vk
        inputs = [next(slots) for _, slots in groupby(self.shaders["vert"].inputs, lambda slot: slot.location)]
        attributes = [
            vk.VkVertexInputAttributeDescription(
                slot.location, 0, getattr(vk, f"VK_FORMAT_{_format(slot, 2 if slot.bits == 64 else 4)}"), 16 * index
            )
            for index, slot in enumerate(inputs)
        ]
        topology, tessellation = "TRIANGLE_LIST", None
        if geometry := self.shaders.get("geom"):
            topology = _TOPOLOGIES.get(geometry.primitive or "", topology)
        if control := self.shaders.get("tesc"):
            topology = "PATCH_LIST"
            tessellation = vk.VkPipelineTessellationStateCreateInfo(patchControlPoints=control.output_vertices or 3)
        return {
            "pVertexInputState": vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=[vk.VkVertexInputBindingDescription(0, 16 * len(inputs))] * bool(inputs),
                pVertexAttributeDescriptions=attributes,
            ),
            "pInputAssemblyState": vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=getattr(vk, f"VK_PRIMITIVE_TOPOLOGY_{topology}")
            ),
            "pTessellationState": tessellation,
        }

    def _render_pass(self, colors: dict[int, str], inputs: dict[int, str]) -> Any:
        """Both give formats by index. Vulkan 1.3 has input attachments only in a render pass."""
        vk = self.vk
        general, attachments = vk.VK_IMAGE_LAYOUT_GENERAL, list[Any]()

        def attach(name: str | None) -> Any:
            if name:
                format_ = getattr(vk, f"VK_FORMAT_{name}")
                attachments.append(
                    vk.VkAttachmentDescription(0, format_, 1, initialLayout=general, finalLayout=general)
                )
            return vk.VkAttachmentReference(len(attachments) - 1 if name else _UNUSED, general)

        subpass = vk.VkSubpassDescription(
            pInputAttachments=[attach(inputs.get(index)) for index in range(max(inputs, default=-1) + 1)],
            pColorAttachments=[attach(colors.get(index)) for index in range(max(colors, default=-1) + 1)],
            pDepthStencilAttachment=attach("D32_SFLOAT_S8_UINT"),
        )
        return self._create("RenderPass", pAttachments=attachments, pSubpasses=[subpass])

    def _ray_tracing(self) -> Any:
        """A shader alone goes in a library, where RADV cannot inline it and must keep all that it computes."""
        vk = self.vk
        groups = []
        for index, stage in enumerate(self.shaders):
            role = {"rchit": "closestHit", "rahit": "anyHit", "rint": "intersection"}.get(stage, "general")
            kind = {"general": "GENERAL", "intersection": "PROCEDURAL_HIT_GROUP"}.get(role, "TRIANGLES_HIT_GROUP")
            roles = dict.fromkeys(("general", "closestHit", "anyHit", "intersection"), _UNUSED) | {role: index}
            groups.append(
                vk.VkRayTracingShaderGroupCreateInfoKHR(
                    _RAY_GROUP,
                    type=getattr(vk, f"VK_RAY_TRACING_SHADER_GROUP_TYPE_{kind}_KHR"),
                    **{f"{name}Shader": shader for name, shader in roles.items()},
                )
            )
        info = vk.VkRayTracingPipelineCreateInfoKHR(
            _RAY_PIPELINE,
            flags=vk.VK_PIPELINE_CREATE_LIBRARY_BIT_KHR * (len(self.stages) == 1),
            pStages=self.stages,
            pGroups=groups,
            maxPipelineRayRecursionDepth=1,
            pLibraryInterface=vk.VkRayTracingPipelineInterfaceCreateInfoKHR(
                _RAY_INTERFACE,
                maxPipelineRayPayloadSize=4 * max(shader.payload for shader in self.pipeline.shaders),
                maxPipelineRayHitAttributeSize=32,
            ),
            layout=self.layout,
        )
        create = vk.vkGetDeviceProcAddr(self.device, "vkCreateRayTracingPipelinesKHR")
        return create(self.device, None, None, 1, [info], None)[0]

    def _waves(self, pipeline: Any) -> dict[str, int]:
        """The binding's own wrapper frees the answer before it is read."""
        vk, name = self.vk, "vkGetPipelineExecutablePropertiesKHR"
        query = vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetDeviceProcAddr(self.device, name.encode()))
        empty = vk.VkPipelineExecutablePropertiesKHR()
        found = vk.ffi.new("VkPipelineExecutablePropertiesKHR[]", [empty] * _MOST_EXECUTABLES)
        count, info = vk.ffi.new("uint32_t*", len(found)), vk.VkPipelineInfoKHR(pipeline=pipeline)
        query(self.device, vk.ffi.addressof(info), count, found)
        # The first is the stage's own. A geometry shader's second is the one that copies its output.
        executables = list(found[0 : count[0]])[::-1]
        return {stage: e.subgroupSize for e in executables for stage, bit in _STAGE_BITS.items() if e.stages & bit}
