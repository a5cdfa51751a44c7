"""The tasks of Meta-World's Sawyer arm."""

import numpy as np

from rewardsmith.rewards.signals import Quantity
from rewardsmith.tasks.robots.manipulation import judged, manipulation
from rewardsmith.tasks.robots.robot import SUCCESS, Body, Robot, distance, length, observed

ARM = (
    "Positions are [x, y, z] in m: x points right, y away from the robot and z up from the table. The 4 actions run "
    "from -1 to 1. The first three move the hand's target along x, y and z, by up to 0.01 m a step, and the hand "
    "follows with some lag. The last closes the gripper (1) or opens it (-1). The hand always points down. A step "
    "lasts 0.0125 s. Success does not end the episode."
)
# Meta-World's own cameras are upside down, or have the arm in the way. This one comes after the four in its world.
CAMERA = '<worldbody><camera pos="0.75 0.25 0.55" xyaxes="0.43 0.75 0 -0.32 0.185 0.747"/></worldbody>'
FINGERTIPS = np.array([0, 0, -0.045], np.float32)  # from the hand's origin
TURNED_HANDLE = np.array([0.04, 0, -0.03], np.float32)  # from the faucet's goal, in Meta-World's test of success
HAMMER_HEAD = np.array([0.16, 0.06, 0], np.float32)  # from the hammer's origin, as it lies at the start
OBJECT, SECOND_OBJECT, GOAL = slice(4, 7), slice(11, 14), slice(36, 39)

HAND = {
    "hand_position": Quantity("the point between the fingertips", lambda at: at["obs"][..., :3] + FINGERTIPS),
    "hand_velocity": Quantity(
        "the hand's velocity, in m/s", lambda at: (at["obs"][..., :3] - at["obs"][..., 18:21]) / 0.0125
    ),
    "gripper_opening": observed("the gap between the fingers: 1 is fully open, at 0.1 m", 3),
}


def _body(name: str, scene: str) -> Body:
    return Body(
        f"MetaWorld/{name}-v3",
        f"mujoco/metaworld/assets/sawyer_xyz/sawyer_{scene}.xml",
        observations=39,
        actions=4,
        camera=4,
        additions=CAMERA,
        options={"partially_observable": False},
        judges=True,
    )


def _puck(aim: str, body: Body, within: float, steps: int) -> Robot:
    return manipulation(
        f"A robot arm must {aim}. The puck is a cylinder 0.04 m wide and 0.04 m high. It and the goal are placed at "
        f"random. {ARM}",
        body,
        {
            **HAND,
            "puck_position": observed("the puck's centre, which is 0.02 m high on the table", OBJECT),
            "goal_position": observed("where the puck should be", GOAL),
            "hand_to_puck": distance("the distance from hand to puck, in m", "hand_position", "puck_position"),
            "puck_to_goal": distance("the distance from puck to goal, in m", "puck_position", "goal_position"),
            SUCCESS: judged(f"whether puck_to_goal is at most {within}"),
        },
        stages=("hand_to_puck", "puck_to_goal"),
        episode_length=200,
        steps=steps,
    )


ROBOTS = {
    "push-button": manipulation(
        "A robot arm must press a button all the way in. The button sticks out toward the robot from a box that "
        f"stands at a random place on the table, and it goes in along +y, by about 0.09 m. {ARM}",
        _body("ButtonPress", "button_press"),
        {
            **HAND,
            "button_position": observed("the front of the button", OBJECT),
            "goal_position": observed("where the front of the button is when it is fully pressed", GOAL),
            "hand_to_button": distance("the distance from hand to button, in m", "hand_position", "button_position"),
            "button_to_goal": Quantity(
                "how much further the button can go in, in m",
                lambda at: abs(at["goal_position"][..., 1] - at["button_position"][..., 1]),
            ),
            SUCCESS: judged("whether button_to_goal is at most 0.02"),
        },
        stages=("hand_to_button", "button_to_goal"),
        episode_length=150,
        steps=100_000,
    ),
    "turn-faucet": manipulation(
        "A robot arm must open a faucet that stands at a random place on the table. Its handle is a level lever, "
        "0.175 m long, that points toward the robot at the start. It must be swung about a quarter turn round the "
        f"faucet's upright axis, so that its end moves right (+x) and away from the robot (+y). {ARM}",
        _body("FaucetOpen", "faucet"),
        {
            **HAND,
            "handle_position": observed("the free end of the handle", OBJECT),
            "goal_position": Quantity(
                "the point that the end of the handle should come near", lambda at: at["obs"][..., GOAL] + TURNED_HANDLE
            ),
            "hand_to_handle": distance("the distance from hand to handle, in m", "hand_position", "handle_position"),
            "handle_to_goal": distance("the distance from handle to goal, in m", "handle_position", "goal_position"),
            SUCCESS: judged("whether handle_to_goal is at most 0.07"),
        },
        stages=("hand_to_handle", "handle_to_goal"),
        episode_length=150,
        steps=150_000,
    ),
    "hammer": manipulation(
        "A robot arm must pick up a hammer, which lies at a random place on the table, and drive a nail into a block. "
        f"The nail is level and goes in along +y, by about 0.1 m. {ARM}",
        _body("Hammer", "hammer"),
        {
            **HAND,
            "hammer_position": observed("the hammer's handle, where it is best held", OBJECT),
            "hammer_orientation": observed("a quaternion [w, x, y, z]: [1, 0, 0, 0] at the start", slice(7, 11)),
            "head_position": Quantity(
                "the hammer's striking face, so long as the hammer is not turned",
                lambda at: at["hammer_position"] + HAMMER_HEAD,
            ),
            "nail_position": observed("the nail's head", SECOND_OBJECT),
            "goal_position": observed("where the nail's head is when it is fully in", GOAL),
            "hand_to_hammer": distance("the distance from hand to handle, in m", "hand_position", "hammer_position"),
            "head_to_nail": distance("the distance from striking face to nail, in m", "head_position", "nail_position"),
            "nail_to_goal": Quantity(
                "how much further the nail can go in, in m",
                lambda at: length(at["nail_position"] - at["goal_position"]),
            ),
            SUCCESS: judged("whether the nail has gone in by more than 0.09 m"),
        },
        stages=("hand_to_hammer", "head_to_nail", "nail_to_goal"),
        episode_length=200,
        steps=2_000_000,
    ),
    "push": _puck(
        "push a puck across the table to a goal",
        _body("Push", "push_v3"),
        within=0.05,
        steps=2_000_000,
    ),
    "pick-cone": _puck(
        "pick up a puck from the table and bring it to a goal in the air",
        _body("PickPlace", "pick_place_v3"),
        within=0.07,
        steps=5_000_000,
    ),
}
