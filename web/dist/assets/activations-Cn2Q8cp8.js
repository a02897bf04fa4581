import{j as t,k as i,E as e}from"./index-CKBbEds7.js";function a(){return t.jsx(i,{title:"Activations",fill:!0,children:t.jsx(e,{title:"This page is not built yet"})})}export{a as default};
