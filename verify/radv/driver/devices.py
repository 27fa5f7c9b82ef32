"""RADV's Vulkan devices, in the process that loads it."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from verify.radv.driver.request import FEATURES, Device, Message, not_offered

_API_VERSION = 1 << 22 | 3 << 12
_RADV = 3
_SWITCHES = ("ACO_DEBUG", "RADV_DEBUG", "RADV_PERFTEST", "RADV_EXPERIMENTAL")
_ALWAYS = {"KHR_pipeline_executable_properties": "PipelineExecutablePropertiesFeaturesKHR"}
_RAYS = {"KHR_deferred_host_operations": None, "KHR_acceleration_structure": "AccelerationStructureFeaturesKHR"}
_NEEDS: dict[str, dict[str, str | None]] = {
    "SPV_AMD_gcn_shader": {"AMD_gcn_shader": None},
    "SPV_AMD_gpu_shader_half_float": {"AMD_gpu_shader_half_float": None},
    "SPV_AMD_gpu_shader_int16": {"AMD_gpu_shader_int16": None},
    "SPV_AMD_shader_ballot": {"AMD_shader_ballot": None},
    "SPV_AMD_shader_explicit_vertex_parameter": {"AMD_shader_explicit_vertex_parameter": None},
    "SPV_AMD_shader_fragment_mask": {"AMD_shader_fragment_mask": None},
    "SPV_AMD_shader_image_load_store_lod": {"AMD_shader_image_load_store_lod": None},
    "SPV_AMD_shader_trinary_minmax": {"AMD_shader_trinary_minmax": None},
    "SPV_AMD_texture_gather_bias_lod": {"AMD_texture_gather_bias_lod": None},
    "SPV_EXT_fragment_shader_interlock": {"EXT_fragment_shader_interlock": "FragmentShaderInterlockFeaturesEXT"},
    "SPV_EXT_mesh_shader": {"EXT_mesh_shader": "MeshShaderFeaturesEXT"},
    "SPV_EXT_shader_atomic_float_add": {"EXT_shader_atomic_float": "ShaderAtomicFloatFeaturesEXT"},
    "SPV_EXT_shader_atomic_float_min_max": {
        "EXT_shader_atomic_float": "ShaderAtomicFloatFeaturesEXT",
        "EXT_shader_atomic_float2": "ShaderAtomicFloat2FeaturesEXT",
    },
    "SPV_EXT_shader_image_int64": {"EXT_shader_image_atomic_int64": "ShaderImageAtomicInt64FeaturesEXT"},
    "SPV_EXT_shader_stencil_export": {"EXT_shader_stencil_export": None},
    "SPV_KHR_cooperative_matrix": {"KHR_cooperative_matrix": "CooperativeMatrixFeaturesKHR"},
    "SPV_KHR_fragment_shader_barycentric": {"KHR_fragment_shader_barycentric": "FragmentShaderBarycentricFeaturesKHR"},
    "SPV_KHR_fragment_shading_rate": {"KHR_fragment_shading_rate": "FragmentShadingRateFeaturesKHR"},
    "SPV_KHR_ray_query": {**_RAYS, "KHR_ray_query": "RayQueryFeaturesKHR"},
    "SPV_KHR_ray_tracing": {
        **_RAYS,
        "KHR_pipeline_library": None,
        "KHR_ray_tracing_pipeline": "RayTracingPipelineFeaturesKHR",
    },
    "SPV_KHR_shader_ballot": {"EXT_shader_subgroup_ballot": None},
    "SPV_KHR_shader_clock": {"KHR_shader_clock": "ShaderClockFeaturesKHR"},
    "SPV_KHR_subgroup_vote": {"EXT_shader_subgroup_vote": None},
    "SPV_KHR_workgroup_memory_explicit_layout": {
        "KHR_workgroup_memory_explicit_layout": "WorkgroupMemoryExplicitLayoutFeaturesKHR"
    },
}
"""For an extension of SPIR-V, those of Vulkan 1.3 and their structures of features.

RADV compiles what it supports whether or not that is enabled, so an extension that is missing here still works.
"""
_LEFT_OFF = ("robustBufferAccess", "robustImageAccess", "meshShaderQueries", "primitiveFragmentShadingRateMeshShader")
"""The first three add code to shaders, and the last needs another extension."""


class Devices:
    """One for each set of extensions, since enabling some changes how every shader is compiled."""

    def __init__(self, vk: Any, report: Callable[[Message], None]) -> None:
        self.vk, self._report = vk, report
        self.instance = self._instance()
        for physical in vk.vkEnumeratePhysicalDevices(self.instance):
            driver = vk.VkPhysicalDeviceDriverProperties()
            self._properties = vk.VkPhysicalDeviceProperties2(pNext=driver)
            vk.vkGetPhysicalDeviceProperties2(physical, self._properties)
            if driver.driverID == _RADV:
                break
        else:
            raise vk.VkErrorIncompatibleDriver
        self.physical, properties = physical, self._properties.properties
        self.limits = properties.limits
        offered = vk.vkEnumerateDeviceExtensionProperties(self.physical, None)
        self.extensions = frozenset(extension.extensionName.removeprefix("VK_") for extension in offered)
        self._made: dict[frozenset[str], Any] = {}
        self.for_extensions(())
        chain = self._features(())
        self.description = Device(
            vk.ffi.string(properties.deviceName).decode(errors="replace"),
            vk.ffi.string(driver.driverInfo).decode(errors="replace"),
            " ".join((bytes(properties.pipelineCacheUUID).hex(), *(os.getenv(name, "") for name in _SWITCHES))),
            frozenset(f for f in FEATURES if any(getattr(link, f, 0) for link in (chain[-1].features, *chain))),
        )

    def _instance(self) -> Any:
        def on_message(*arguments: Any) -> int:
            self._report(Message(arguments[6]))
            return 0

        vk = self.vk
        application = vk.VkApplicationInfo(apiVersion=_API_VERSION)
        info = vk.VkInstanceCreateInfo(pApplicationInfo=application, ppEnabledExtensionNames=["VK_EXT_debug_report"])
        instance = vk.vkCreateInstance(info, None)
        flags = vk.VK_DEBUG_REPORT_ERROR_BIT_EXT | vk.VK_DEBUG_REPORT_WARNING_BIT_EXT
        listener = vk.VkDebugReportCallbackCreateInfoEXT(flags=flags, pfnCallback=on_message)
        vk.vkGetInstanceProcAddr(instance, "vkCreateDebugReportCallbackEXT")(instance, listener, None)
        return instance

    def _features(self, structures: Iterable[str]) -> list[Any]:
        """A chain whose head is last, with all that the driver has turned on."""
        chain: list[Any] = [None]
        for name in (*structures, "Vulkan13Features", "Vulkan11Features", "Vulkan12Features", "Features2"):
            chain.append(getattr(self.vk, f"VkPhysicalDevice{name}")(pNext=chain[-1]))
        self.vk.vkGetPhysicalDeviceFeatures2(self.physical, chain[-1])
        for link in (chain[-1].features, *chain):
            for name in _LEFT_OFF:
                if hasattr(link, name):
                    setattr(link, name, 0)
        return chain

    def check_matrices(self, shapes: frozenset[tuple[int, int]]) -> None:
        """RADV takes for granted that a cooperative matrix has a shape that it offers."""
        if not shapes or "KHR_cooperative_matrix" not in self.extensions:
            return
        vk, name = self.vk, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
        query = vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetInstanceProcAddr(self.instance, name.encode()))
        count = vk.ffi.new("uint32_t*")
        query(self.physical, count, vk.ffi.NULL)
        found = vk.ffi.new("VkCooperativeMatrixPropertiesKHR[]", [vk.VkCooperativeMatrixPropertiesKHR()] * count[0])
        query(self.physical, count, found)
        offered = {shape for p in found for shape in ((p.MSize, p.KSize), (p.KSize, p.NSize), (p.MSize, p.NSize))}
        if odd := ", ".join(f"{rows}x{columns}" for rows, columns in sorted(shapes - offered)):
            self._report(Message(not_offered(f"cooperative matrices of {odd}")))

    def for_extensions(self, of_spirv: Iterable[str]) -> Any:
        """A device with what these need, as far as the driver offers it."""
        vk, wanted = self.vk, dict[str, str | None](_ALWAYS)
        for needs in (_NEEDS.get(name, {}) for name in of_spirv):
            if missing := [name for name in needs if name not in self.extensions]:
                self._report(Message(not_offered(f"VK_{missing[-1]}")))
            else:
                wanted |= needs
        if (key := frozenset(wanted)) not in self._made:
            chain = self._features(filter(None, wanted.values()))
            queue = vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])
            names = [f"VK_{name}" for name in wanted]
            info = vk.VkDeviceCreateInfo(pNext=chain[-1], pQueueCreateInfos=[queue], ppEnabledExtensionNames=names)
            self._made[key] = vk.vkCreateDevice(self.physical, info, None)
        return self._made[key]
