"""Runs one workgroup of each compute shader on the Vulkan device that the environment names.

It is a program of its own, since the loader picks its driver once. It reads a JSON list of SPIR-V modules and input
buffers in hex, and prints the output buffer of each. Binding 0 is the input, and binding 1 starts as zeros.
"""

import json
import sys

import vulkan as vk

SIZE = 4096
STORAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT


class Device:
    def __init__(self):
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        [physical] = vk.vkEnumeratePhysicalDevices(instance)
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
        features = vk.VkPhysicalDeviceFeatures(shaderInt64=True, shaderFloat64=True)
        info = vk.VkDeviceCreateInfo(pQueueCreateInfos=queues, pEnabledFeatures=features)
        self.device = vk.vkCreateDevice(physical, info, None)
        self.queue = vk.vkGetDeviceQueue(self.device, 0, 0)
        bindings = [vk.VkDescriptorSetLayoutBinding(binding, STORAGE, 1, COMPUTE) for binding in (0, 1)]
        layouts = [self.create("DescriptorSetLayout", pBindings=bindings)]
        self.layout = self.create("PipelineLayout", pSetLayouts=layouts)
        pool = self.create("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(STORAGE, 2)])
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        self.set = vk.vkAllocateDescriptorSets(self.device, wanted)[0]
        self.buffers = [self.mapped_buffer(binding) for binding in (0, 1)]
        self.commands = self.create("CommandPool", queueFamilyIndex=0)

    def create(self, kind, **fields):
        return getattr(vk, f"vkCreate{kind}")(self.device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)

    def mapped_buffer(self, binding):
        """lavapipe has one type of memory, which the host sees."""
        buffer = self.create("Buffer", size=SIZE, usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        memory = vk.vkAllocateMemory(self.device, vk.VkMemoryAllocateInfo(allocationSize=SIZE, memoryTypeIndex=0), None)
        vk.vkBindBufferMemory(self.device, buffer, memory, 0)
        whole = [vk.VkDescriptorBufferInfo(buffer, 0, SIZE)]
        write = vk.VkWriteDescriptorSet(
            dstSet=self.set, dstBinding=binding, descriptorCount=1, descriptorType=STORAGE, pBufferInfo=whole
        )
        vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        return vk.vkMapMemory(self.device, memory, 0, SIZE, 0)

    def run(self, code, data):
        module = self.create("ShaderModule", codeSize=len(code), pCode=code)
        stage = vk.VkPipelineShaderStageCreateInfo(stage=COMPUTE, module=module, pName="main")
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        pipeline = vk.vkCreateComputePipelines(self.device, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        self.buffers[0][:], self.buffers[1][:] = data, bytes(SIZE)
        wanted = vk.VkCommandBufferAllocateInfo(commandPool=self.commands, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device, wanted)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
        vk.vkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, self.layout, 0, 1, [self.set], 0, None)
        vk.vkCmdDispatch(commands, 1, 1, 1)
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
        vk.vkQueueWaitIdle(self.queue)
        return bytes(self.buffers[1])


if __name__ == "__main__":
    device = Device()
    json.dump([device.run(*map(bytes.fromhex, case)).hex() for case in json.load(sys.stdin)], sys.stdout)
