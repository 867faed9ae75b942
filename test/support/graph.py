"""What a running node declares."""

from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python


def parameters_of(probe, node):
    """Return each parameter's value and descriptor, by its name."""

    def ask(kind, service, **fields):
        return probe.call(probe.connect(kind, f"/{node}/{service}"), kind.Request(**fields))

    names = ask(ListParameters, "list_parameters").result.names
    values = map(
        parameter_value_to_python, ask(GetParameters, "get_parameters", names=names).values
    )
    descriptors = ask(DescribeParameters, "describe_parameters", names=names).descriptors
    return dict(zip(names, zip(values, descriptors, strict=True), strict=True))
